-- An operator reports Degraded while it waits for another, and that must not fail the sync.
local message = "Waiting for the operator"
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.type == "Available" and condition.status == "True" then
    return { status = "Healthy" }
  elseif condition.type == "Degraded" and condition.status == "True" then
    message = condition.message or message
  end
end
return { status = "Progressing", message = message }
