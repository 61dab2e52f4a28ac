// A module of its own, as the account may be in another resource group or subscription.
param name string
param users array

var role = loadJsonContent('roles.json')['Cognitive Services OpenAI User']

resource account 'Microsoft.CognitiveServices/accounts@2023-05-01' existing = {
  name: name
}

resource access 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for user in users: {
    name: guid(account.id, user, role)
    scope: account
    properties: {
      principalId: user
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
    }
  }
]

output endpoint string = account.properties.endpoint
