# NVIDIA's warns on stdout, and carries on.
if [ ! -e /dev/nvidiactl ]; then
    echo "WARNING: no NVIDIA driver was found."
fi
