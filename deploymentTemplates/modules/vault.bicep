// A key vault, and who may read all of its secrets.
param name string
param location string
param users array

var roles = loadJsonContent('roles.json')

resource vault 'Microsoft.KeyVault/vaults@2023-07-01' = {
  name: name
  location: location
  properties: {
    tenantId: tenant().tenantId
    sku: { family: 'A', name: 'standard' }
    enableRbacAuthorization: true
  }
}

resource reading 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for user in users: {
    name: guid(vault.id, user)
    scope: vault
    properties: {
      principalId: user
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId(
        'Microsoft.Authorization/roleDefinitions',
        roles['Key Vault Secrets User']
      )
    }
  }
]

output name string = vault.name
output uri string = vault.properties.vaultUri
