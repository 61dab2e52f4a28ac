param name string
param location string
param model string
param version string
param sku string
param capacity int
param embeddingModel string

var chat = { format: 'OpenAI', name: model }
var models = concat(
  [empty(version) ? chat : union(chat, { version: version })],
  empty(embeddingModel) ? [] : [{ format: 'OpenAI', name: embeddingModel }]
)

resource account 'Microsoft.CognitiveServices/accounts@2023-05-01' = {
  name: name
  location: location
  kind: 'OpenAI'
  sku: { name: 'S0' }
  properties: {
    // Entra ID works only on a subdomain of the resource's own.
    customSubDomainName: name
    disableLocalAuth: true
    publicNetworkAccess: 'Enabled'
  }
}

// The account takes one change at a time.
@batchSize(1)
resource deployments 'Microsoft.CognitiveServices/accounts/deployments@2023-05-01' = [
  for each in models: {
    parent: account
    name: each.name
    sku: { name: sku, capacity: capacity }
    properties: { model: each, versionUpgradeOption: 'OnceCurrentVersionExpired' }
  }
]
