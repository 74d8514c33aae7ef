"""HTTP: the webhook, the read-only pages, the health check and the metrics.

`app` puts the routes together. A page is made in three steps: `access` says who is looking, one of `front`,
`job` and `matrix` reads what that viewer may see into plain values, and `renderer` fills a template with
them. No page asks git, GitHub or the broker anything.
"""
