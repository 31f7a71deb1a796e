#!/bin/bash
# Behaves as the file of this name in nvidia/cuda: prints or sources each part in order, then becomes the command.
for part in /opt/nvidia/entrypoint.d/*; do
    case $part in
        *.txt) cat "$part" ;;
        *.sh) source "$part" ;;
    esac
done
echo
if [ $# -eq 0 ]; then
    exec bash
fi
exec "$@"
