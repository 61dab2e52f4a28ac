param name string
param location string
param sku string
param replicas int
param reader string
param writer string

var roles = loadJsonContent('roles.json')
var grants = [
  { principal: reader, role: roles['Search Index Data Reader'] }
  { principal: writer, role: roles['Search Index Data Contributor'] }
  // No smaller built-in role can create an index.
  { principal: writer, role: roles['Search Service Contributor'] }
]

resource search 'Microsoft.Search/searchServices@2023-11-01' = {
  name: name
  location: location
  sku: { name: sku }
  properties: {
    replicaCount: replicas
    partitionCount: 1
    // The free plan ends after 1,000 queries a month.
    semanticSearch: 'standard'
    disableLocalAuth: true
  }
}

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for grant in grants: {
    name: guid(search.id, grant.principal, grant.role)
    scope: search
    properties: {
      principalId: grant.principal
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', grant.role)
    }
  }
]

output endpoint string = 'https://${search.name}.search.windows.net'
