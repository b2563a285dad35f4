"""Times data loaders from inside a program. The feedbench binary carries a copy, for `watch`.

It runs in the user's Python, from 3.7 on, and imports nothing but the standard library. It changes no
object of the user's. lib/watch/hook_events.cpp reads what it reports.
"""
