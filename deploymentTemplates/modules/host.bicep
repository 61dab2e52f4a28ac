// The app, and the one job that indexes for all of its instances. Both run the same image.
param name string
param location string
param environmentId string
param image string
param minInstances int
param maxInstances int

@description('Its identityId, its settings, and the secrets that it gets, as { variable, name, vaultUri }.')
param bot object
@description('The same for the job.')
param indexer object

var port = 3978
// Not /readyz: it waits for every source, so one database that is down would keep a new instance from answering at all.
var alive = { path: '/healthz', port: port }

var containers = [
  for each in [bot, indexer]: {
    registries: [{ server: split(image, '/')[0], identity: each.identityId }]
    secrets: map(
      each.secrets,
      it => { name: it.name, keyVaultUrl: '${it.vaultUri}secrets/${it.name}', identity: each.identityId }
    )
    env: concat(
      map(items(each.settings), it => { name: it.key, value: string(it.value) }),
      map(each.secrets, it => { name: it.variable, secretRef: it.name })
    )
  }
]

resource app 'Microsoft.App/containerApps@2024-03-01' = {
  name: name
  location: location
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${bot.identityId}': {} } }
  properties: {
    environmentId: environmentId
    workloadProfileName: 'Consumption'
    configuration: {
      activeRevisionsMode: 'Single'
      ingress: { external: true, targetPort: port, allowInsecure: false }
      registries: containers[0].registries
      secrets: containers[0].secrets
    }
    template: {
      containers: [
        {
          name: 'askdesk'
          image: image
          args: ['serve']
          env: concat(containers[0].env, [{ name: 'PORT', value: string(port) }])
          resources: { cpu: 1, memory: '2Gi' }
          probes: [
            {
              type: 'Startup'
              httpGet: alive
              initialDelaySeconds: 20
              periodSeconds: 15
              timeoutSeconds: 5
              failureThreshold: 10
            }
            { type: 'Readiness', httpGet: alive, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3 }
            { type: 'Liveness', httpGet: alive, periodSeconds: 15, timeoutSeconds: 10, failureThreshold: 4 }
          ]
        }
      ]
      // Longer than the bot's drain and its last export of telemetry.
      terminationGracePeriodSeconds: 45
      scale: {
        minReplicas: minInstances
        maxReplicas: maxInstances
        rules: [
          // Azure counts requests a second, so a turn counts though it is acknowledged at once.
          { name: 'requests', http: { metadata: { concurrentRequests: '5' } } }
          { name: 'cpu', custom: { type: 'cpu', metadata: { type: 'Utilization', value: '60' } } }
        ]
      }
    }
  }
}

resource job 'Microsoft.App/jobs@2024-03-01' = {
  name: '${name}-index'
  location: location
  identity: { type: 'UserAssigned', userAssignedIdentities: { '${indexer.identityId}': {} } }
  properties: {
    environmentId: environmentId
    workloadProfileName: 'Consumption'
    configuration: {
      // The documents are in the image, so they change only with a deployment.
      triggerType: 'Manual'
      manualTriggerConfig: { parallelism: 1, replicaCompletionCount: 1 }
      replicaTimeout: 8 * 60 * 60
      replicaRetryLimit: 1
      registries: containers[1].registries
      secrets: containers[1].secrets
    }
    template: {
      containers: [
        {
          name: 'askdesk'
          image: image
          args: ['index']
          env: containers[1].env
          resources: { cpu: 4, memory: '8Gi' }
        }
      ]
    }
  }
}
