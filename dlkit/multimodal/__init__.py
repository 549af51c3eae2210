"""Paper M: coupled dictionaries for two imaging modalities."""
