"""The clocks of the hook, `measure` and `tune`. Call them as `clock.now()`, so that a test can put in its own."""

import time

now = time.monotonic
sleep = time.sleep
thread_cpu = time.thread_time
process_cpu = time.process_time
