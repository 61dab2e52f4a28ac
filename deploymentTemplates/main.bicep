metadata description = 'askdesk on Azure Container Apps. No service is reached with a key. See docs/azure.md.'

@description('Starts the name of every resource: lower-case letters and digits, a letter first.')
@minLength(3)
@maxLength(10)
param name string = 'askdesk'

param location string = resourceGroup().location

@description('The tag of the askdesk image in the registry. With none, everything but the app and its index job is deployed.')
param imageTag string = ''

@description('The chat model to deploy. With existingOpenAiId, the name of a deployment there.')
param model string

@description('Its version. By default, the one that Azure holds to be the default.')
param modelVersion string = ''

@description('Where prompts are processed: GlobalStandard anywhere, DataZoneStandard in the EU or the US, Standard in the region.')
param modelSku string = 'GlobalStandard'

@description('Thousands of tokens a minute.')
@minValue(1)
param modelCapacity int = 100

@description('An embedding model to deploy, for a config with embeddings = "azure:NAME". By default, the one in the image is used.')
param embeddingModel string = ''

@description('The resource id of an Azure OpenAI resource to use, in place of a new one.')
param existingOpenAiId string = ''

@description('The names of environment variables whose values are in the key vault: SALES_URL is its secret sales-url.')
param secretNames array = []

@description('More environment variables, that are no secret.')
param settings object = {}

@description('The address of your own domain in front of the app, if there is one, as https://HOST.')
param publicUrl string = ''

@description('At least one, as an instance works on after it has acknowledged a request.')
@minValue(1)
param minInstances int = 2

@minValue(1)
param maxInstances int = 10

@description('The most request units a second that Cosmos DB scales to, in steps of 1000.')
@minValue(1000)
param cosmosMaxThroughput int = 4000

@allowed(['basic', 'standard', 'standard2', 'standard3'])
param searchSku string = 'basic'

@description('Azure gives an SLA for queries from 2 up.')
@minValue(1)
param searchReplicas int = 1

var unique = '${name}${uniqueString(resourceGroup().id)}'
var newOpenAi = empty(existingOpenAiId)
var openAiId = split(newOpenAi ? resourceId('Microsoft.CognitiveServices/accounts', unique) : existingOpenAiId, '/')

// The name of a secret can hold no underscore.
var secrets = [for each in secretNames: { variable: each, name: toLower(replace(each, '_', '-')) }]
var directLineSecret = { variable: 'ASKDESK_DIRECT_LINE_SECRET', name: 'direct-line-secret' }

resource bot 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: '${name}-bot'
  location: location
}

// Apart from the bot's, so that what answers questions cannot write to an index, and what reads files cannot read a chat.
resource indexer 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: '${name}-indexer'
  location: location
}

var botPrincipal = bot.properties.principalId
var indexerPrincipal = indexer.properties.principalId

module monitoring 'modules/monitoring.bicep' = {
  name: '${name}-monitoring'
  params: { name: name, location: location, publisher: botPrincipal }
}

module state 'modules/state.bicep' = {
  name: '${name}-state'
  params: { name: unique, location: location, maxThroughput: cosmosMaxThroughput, user: botPrincipal }
}

module search 'modules/search.bicep' = {
  name: '${name}-search'
  params: {
    name: unique
    location: location
    sku: searchSku
    replicas: searchReplicas
    reader: botPrincipal
    writer: indexerPrincipal
  }
}

module models 'modules/models.bicep' = if (newOpenAi) {
  name: '${name}-models'
  params: {
    name: unique
    location: location
    model: model
    version: modelVersion
    sku: modelSku
    capacity: modelCapacity
    embeddingModel: embeddingModel
  }
}

module modelAccess 'modules/model-access.bicep' = {
  name: '${unique}-model-access'
  scope: resourceGroup(openAiId[2], openAiId[4])
  params: {
    name: openAiId[8]
    users: empty(embeddingModel) ? [botPrincipal] : [botPrincipal, indexerPrincipal]
  }
  dependsOn: [models]
}

module platform 'modules/platform.bicep' = {
  name: '${name}-platform'
  params: {
    name: unique
    location: location
    workspaceId: monitoring.outputs.workspaceId
    users: [botPrincipal, indexerPrincipal]
  }
}

module vault 'modules/vault.bicep' = {
  name: '${name}-vault'
  params: { name: unique, location: location, users: [botPrincipal, indexerPrincipal] }
}

// The Direct Line secret opens any of the page's conversations, so the job must not be able to read it.
module botVault 'modules/vault.bicep' = {
  name: '${name}-bot-vault'
  params: { name: '${unique}b', location: location, users: [botPrincipal] }
}

var ownSecrets = map(secrets, it => union(it, { vaultUri: vault.outputs.uri }))

var url = empty(publicUrl) ? 'https://${name}.${platform.outputs.domain}' : publicUrl

module channels 'modules/channels.bicep' = {
  name: '${name}-channels'
  params: {
    name: unique
    displayName: name
    url: url
    identityId: bot.id
    appId: bot.properties.clientId
    tenantId: bot.properties.tenantId
    vaultName: botVault.outputs.name
    secretName: directLineSecret.name
  }
}

var sharedSettings = {
  // Of Azure's chain of credentials, only this one is tried.
  AZURE_TOKEN_CREDENTIALS: 'ManagedIdentityCredential'
  ASKDESK_MODEL: 'azure:${model}'
  AZURE_OPENAI_ENDPOINT: modelAccess.outputs.endpoint
  AZURE_SEARCH_ENDPOINT: search.outputs.endpoint
}

var botSettings = {
  AZURE_CLIENT_ID: bot.properties.clientId
  MicrosoftAppType: 'UserAssignedMSI'
  MicrosoftAppId: bot.properties.clientId
  MicrosoftAppTenantId: bot.properties.tenantId
  ASKDESK_PUBLIC_URL: url
  ASKDESK_INDEX: 'read'
  ASKDESK_LOG_FORMAT: 'json'
  AZURE_COSMOSDB_ENDPOINT: state.outputs.cosmosEndpoint
  AZURE_COSMOSDB_NAME: state.outputs.database
  AZURE_COSMOSDB_CONTAINER_NAME: state.outputs.records
  AZURE_STORAGE_ACCOUNT_URL: state.outputs.blobEndpoint
  AZURE_STORAGE_CONTAINER: state.outputs.files
  APPLICATIONINSIGHTS_CONNECTION_STRING: monitoring.outputs.connectionString
  APPLICATIONINSIGHTS_AUTHENTICATION_STRING: 'Authorization=AAD;ClientId=${bot.properties.clientId}'
}

var indexerSettings = {
  AZURE_CLIENT_ID: indexer.properties.clientId
  ASKDESK_INDEX: 'fill'
}

module host 'modules/host.bicep' = if (!empty(imageTag)) {
  name: '${name}-host'
  params: {
    name: name
    location: location
    environmentId: platform.outputs.environmentId
    image: '${platform.outputs.registryServer}/askdesk:${imageTag}'
    minInstances: minInstances
    maxInstances: maxInstances
    bot: {
      identityId: bot.id
      settings: union(sharedSettings, botSettings, settings)
      secrets: concat([union(directLineSecret, { vaultUri: botVault.outputs.uri })], ownSecrets)
    }
    indexer: { identityId: indexer.id, settings: union(sharedSettings, indexerSettings, settings), secrets: ownSecrets }
  }
  dependsOn: [channels]
}

output url string = url
output appId string = bot.properties.clientId
output botPrincipalId string = botPrincipal
output registry string = platform.outputs.registryName
output vault string = vault.outputs.name
