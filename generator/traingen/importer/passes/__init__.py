"""Each pass takes a `SourceJob`, finds one idiom in its pods, and replaces it with job fields.

`converter.workload.recognise` runs the passes in order.
"""
