"""Azure AI Search as a back end."""
