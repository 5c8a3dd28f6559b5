"""What the model can do: the registry, then one file for each family of tools."""
