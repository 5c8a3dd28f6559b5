"""Downloads from the model hub, and the rules for proxies."""
