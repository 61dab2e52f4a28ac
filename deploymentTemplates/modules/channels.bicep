param name string
param displayName string
param url string
param identityId string
param appId string
param tenantId string
param vaultName string
param secretName string

resource bot 'Microsoft.BotService/botServices@2022-09-15' = {
  name: name
  location: 'global'
  kind: 'azurebot'
  sku: { name: 'S1' }
  properties: {
    displayName: displayName
    endpoint: '${url}/api/messages'
    msaAppType: 'UserAssignedMSI'
    msaAppId: appId
    msaAppTenantId: tenantId
    msaAppMSIResourceId: identityId
  }
}

resource teams 'Microsoft.BotService/botServices/channels@2022-09-15' = {
  parent: bot
  name: 'MsTeamsChannel'
  location: 'global'
  properties: {
    channelName: 'MsTeamsChannel'
    properties: { isEnabled: true, acceptedTerms: true }
  }
}

resource directLine 'Microsoft.BotService/botServices/channels@2022-09-15' = {
  parent: bot
  name: 'DirectLineChannel'
  location: 'global'
  properties: {
    channelName: 'DirectLineChannel'
    properties: {
      sites: [
        {
          // The site that every new bot has, so that there is only one.
          siteName: 'Default Site'
          isEnabled: true
          isV1Enabled: false
          isV3Enabled: true
          // With enhanced authentication, the secret cannot resume a conversation, and each reload would lose it.
          // It guards sign-in cards and the sender's id, and the bot relies on neither.
          isSecureSiteEnabled: false
        }
      ]
    }
  }
  // Both write to the bot.
  dependsOn: [teams]
}

// Direct Line takes no Entra token, so this is the one key there is.
resource secret 'Microsoft.KeyVault/vaults/secrets@2023-07-01' = {
  name: '${vaultName}/${secretName}'
  properties: { value: directLine.listChannelWithKeys().setting.sites[0].key }
}
