"""The `documents` kind: answers from a folder of files, or from Azure AI Search."""

from experts.documents.expert import Documents

__all__ = ["Documents"]
