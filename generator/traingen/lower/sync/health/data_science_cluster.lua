-- Other components may be in trouble while Trainer works.
local status = obj.status or {}
local message = "Waiting for OpenShift AI"
for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "TrainerReady" and condition.status == "True" then
    return { status = "Healthy" }
  elseif condition.type == "TrainerReady" then
    message = condition.message or message
  end
end
if status.phase == "Ready" then
  return { status = "Healthy" }
end
return { status = "Progressing", message = message }
