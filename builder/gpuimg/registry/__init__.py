"""Holds the OCI client, with gpuimg's tags and attachments."""
