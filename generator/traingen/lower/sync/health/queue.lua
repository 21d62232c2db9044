for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.type == "Active" then
    local policy = obj.spec and obj.spec.stopPolicy
    if condition.status == "True" or policy == "Hold" or policy == "HoldAndDrain" then
      return { status = "Healthy", message = condition.message }
    end
    return { status = "Progressing", message = condition.message }
  end
end
return { status = "Progressing", message = "Waiting for Kueue" }
