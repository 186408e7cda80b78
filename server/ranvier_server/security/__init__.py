"""Who may call: bearer tokens and TLS, both following their files as those change."""
