"""One adapter for each kind of job: TrainJob, JobSet and Job.

`registry.find_job_kind(object)` gives the `JobKind` of an object. The adapter checks the job and returns its pods as
`PodSet`s, so that queueing, advice, releases and monitoring need not know how each kind lays them out.
"""
