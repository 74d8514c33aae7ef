"""HTTP: the webhook, the read-only pages, the health check and the metrics.

`app` puts the routes together. A page is made in three steps: `login` and `access` say who is looking and
what they may see, a module named for the page reads that into plain values, and `renderer` fills a template
with them. No page asks git, GitHub or the broker anything.
"""
