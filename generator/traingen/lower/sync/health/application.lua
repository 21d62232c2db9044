-- Makes each wave of Applications wait for the one before. One that is half installed can read Healthy.
local status = obj.status or {}
local annotations = obj.metadata and obj.metadata.annotations or {}
local health = status.health and status.health.status or "Progressing"
local phase = status.operationState and status.operationState.phase
local synced = phase == "Succeeded" or (status.sync and status.sync.status == "Synced")
if synced and annotations["traingen.dev/ready-when-synced"] == "true" then
  return { status = "Healthy" }
end
if not synced and (phase == "Failed" or phase == "Error") then
  return { status = "Degraded", message = status.operationState.message }
end
if not synced and health ~= "Degraded" then
  return { status = "Progressing", message = "Waiting for its first sync" }
end
return { status = health, message = status.health and status.health.message }
