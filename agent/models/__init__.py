"""Model providers, one file each. A provider's SDK is imported only when it is first called."""
