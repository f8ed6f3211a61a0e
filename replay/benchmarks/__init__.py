"""Speed and memory beside peers. Each module here is one case of `trustmon bench`.

A case has a one-line docstring and a `run(bench: Bench) -> Iterator[Result]`.
"""
