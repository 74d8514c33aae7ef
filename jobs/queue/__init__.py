"""Runs the bot's jobs as tasks that any number of machines can take, and any of them can drop.

The database holds all state. Messages only speed things up, and each of them may be lost or repeated.

    the bot      stores a job with `jobs.submit`.
    scheduler    `planning` stores the tasks that the job needs next.
                 `dispatch` leases each to a free worker, the most urgent first, and sends an Assignment.
    a worker     has no database. It runs the task in the sandbox and sends a TaskReport.
    scheduler    `leases` stores the report if its lease still holds, and the job is planned again.
    the bot      is called through its Hooks each time that the job changes.

A worker's heartbeat renews its leases, and the `sweep` requeues the tasks whose leases have expired. `broker`
carries the messages over Celery and Redis. With no broker, `service` carries them between threads.
"""
