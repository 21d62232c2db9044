local state = obj.status and obj.status.state
if state == "ready" then
  return { status = "Healthy" }
elseif state == "ignored" then
  return { status = "Degraded", message = "The cluster has another ClusterPolicy, so this one is ignored" }
end
return { status = "Progressing", message = "Waiting for the GPU nodes to be set up" }
