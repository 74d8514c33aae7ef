"""Generates programs, runs them against a reference, and turns each failure into a short script.

`worker` takes a `task.Task` and reports events. Program number N of a seed is always the same program.
`graphs` makes programs for `torch.compile`, and `kernels` makes Triton kernels; each is a `fuzzer.Fuzzer`.
`triage` shrinks, groups and confirms their failures. Whatever may crash or hang runs in a `child.Child`.
"""
