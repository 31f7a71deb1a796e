#!/bin/sh
# Makes the Python in /opt/conda pass for Ubuntu's, which NGC uses (NVIDIA/tensorflow's README builds with it): it lies
# in /usr, keeps pip's packages in /usr/local/lib/pythonX.Y/dist-packages, and has venv but no ensurepip.
set -eu
name=$(basename "$(readlink -f /opt/conda/bin/python)")
packages=/usr/local/lib/$name/dist-packages

cp "/opt/conda/bin/$name" /usr/bin/
ln -s "$name" /usr/bin/python3
ln -s python3 /usr/bin/python
mkdir -p /usr/include "${packages%/*}"
cp -r "/opt/conda/include/$name"* /usr/include/
tar -C /opt/conda/lib -c --exclude="$name/site-packages" --exclude="$name/ensurepip" "$name" | tar -C /usr/lib -x
cp -a "/opt/conda/lib/$name/site-packages" "$packages"
ldd "/opt/conda/lib/$name"/lib-dynload/*.so | grep -o '/opt/conda/[^ :]* ' | sort -u | xargs cp -L -t /usr/lib/
# Ubuntu's OpenSSL keeps its certificates in /usr/lib/ssl. The two paths have one length.
sed -i 's|/opt/conda/ssl|/usr/lib///ssl|g' /usr/lib/libcrypto.so*
sed '1s|.*|#!/usr/bin/python|' /opt/conda/bin/pip > /usr/local/bin/pip
chmod +x /usr/local/bin/pip

# pip installs through the link, and sys.path names the folder itself.
ln -s "$packages" "/usr/lib/$name/site-packages"
sed -i 's|^    return sitepackages$|    return list(map(os.path.realpath, sitepackages))|' "/usr/lib/$name/site.py"
sed -i 's|/opt/conda|/usr|g' "/usr/lib/$name"/_sysconfigdata*.py
rm -f "/usr/lib/$name"/__pycache__/site.* "/usr/lib/$name"/__pycache__/_sysconfigdata*
