-- A job that has ended may still say that it is suspended, so its end is looked for first.
local holds = {}
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.status == "True" and condition.type then
    holds[condition.type] = condition
  end
end
if holds.Failed then
  return { status = "Degraded", message = holds.Failed.message or "Failed" }
end
if holds.Complete or holds.Completed then
  return { status = "Healthy", message = "Finished" }
end
if holds.Suspended or (obj.spec and obj.spec.suspend) then
  return { status = "Suspended", message = "Waiting in its queue, or suspended" }
end
return { status = "Progressing", message = "Starting or running" }
