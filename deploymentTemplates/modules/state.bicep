@minLength(3)
param name string
param location string
param maxThroughput int
param user string

var roles = loadJsonContent('roles.json')

resource cosmos 'Microsoft.DocumentDB/databaseAccounts@2024-05-15' = {
  name: name
  location: location
  kind: 'GlobalDocumentDB'
  properties: {
    databaseAccountOfferType: 'Standard'
    locations: [{ locationName: location, failoverPriority: 0 }]
    // Each instance must read what another has just written.
    consistencyPolicy: { defaultConsistencyLevel: 'Strong' }
    disableLocalAuth: true
    minimalTlsVersion: 'Tls12'
  }
}

// An Entra token cannot create these two, so the app never does.
resource database 'Microsoft.DocumentDB/databaseAccounts/sqlDatabases@2024-05-15' = {
  parent: cosmos
  name: 'askdesk'
  properties: { resource: { id: 'askdesk' } }
}

resource records 'Microsoft.DocumentDB/databaseAccounts/sqlDatabases/containers@2024-05-15' = {
  parent: database
  name: 'state'
  properties: {
    resource: {
      id: 'state'
      partitionKey: { paths: ['/id'], kind: 'Hash', version: 2 }
      // Each record says when it expires.
      defaultTtl: -1
      indexingPolicy: {
        indexingMode: 'consistent'
        includedPaths: [{ path: '/*' }]
        excludedPaths: [{ path: '/body/?' }]
      }
    }
    options: { autoscaleSettings: { maxThroughput: maxThroughput } }
  }
}

resource recordsAccess 'Microsoft.DocumentDB/databaseAccounts/sqlRoleAssignments@2024-05-15' = {
  parent: cosmos
  name: guid(records.id, user)
  properties: {
    principalId: user
    roleDefinitionId: '${cosmos.id}/sqlRoleDefinitions/${roles['Cosmos DB Built-in Data Contributor']}'
    scope: '${cosmos.id}/dbs/${database.name}/colls/${records.name}'
  }
}

resource storage 'Microsoft.Storage/storageAccounts@2023-05-01' = {
  name: name
  location: location
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    allowSharedKeyAccess: false
    allowBlobPublicAccess: false
    supportsHttpsTrafficOnly: true
    minimumTlsVersion: 'TLS1_2'
  }
}

resource blobs 'Microsoft.Storage/storageAccounts/blobServices@2023-05-01' = {
  parent: storage
  name: 'default'
  // What a user asks the bot to forget must be gone.
  properties: { deleteRetentionPolicy: { enabled: false } }
}

resource files 'Microsoft.Storage/storageAccounts/blobServices/containers@2023-05-01' = {
  parent: blobs
  name: 'askdesk'
  properties: { publicAccess: 'None' }
}

resource filesAccess 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(files.id, user)
  scope: files
  properties: {
    principalId: user
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId(
      'Microsoft.Authorization/roleDefinitions',
      roles['Storage Blob Data Contributor']
    )
  }
}

output cosmosEndpoint string = cosmos.properties.documentEndpoint
output database string = database.name
output records string = records.name
output blobEndpoint string = storage.properties.primaryEndpoints.blob
output files string = files.name
