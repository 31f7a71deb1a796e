"""The OCI client, with gpuimg's tags and attachments."""
