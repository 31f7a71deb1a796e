# Sourced at the start of a build step, which ends with `settle`. The layer then owes nothing to the clock.
umask 022
# Debug information would name pip's temporary folders.
export CFLAGS="-g0 ${CFLAGS-}" PYTHONDONTWRITEBYTECODE=1 PYTHONHASHSEED=0 SOURCE_DATE_EPOCH="$FILE_TIME"
step_started=$(date +%s.%N)
sleep 0.05  # files are stamped by a coarser clock

# What this step has written. To touch any other file would copy it into the layer.
find_written() {
    find / -xdev -mindepth 1 -regextype posix-extended \
        -regex '/(dev|proc|run|sys|packages|tools|etc/(hostname|hosts|resolv.conf))' -prune \
        -o -newerct "@$step_started" \( -type l -o -writable \) "$@"
}

drop_symbols() {
    find_written -type f \( -name '*.so*' -o -executable \) -print0 | python -S /tools/symbols.py
}

# Out go packages' own test suites, launchers for Windows, and generated code that only TensorFlow's own build reads.
# Its wheel also holds many headers twice.
slim_wheels() {
    find_written -type f \( -path '*/tests/test_*.py' -o -path '*/tests/data/*' \
        -o -regex '.*\.(cc\.inc|cpp\.inc|exe)' \) -exec rm {} +
    find_written -type f -path '*/include/*' -size +4k -exec sha256sum {} + | LC_ALL=C sort | while read -r sum file; do
        if [ "$sum" = "${first_sum-}" ]; then ln -f "$first" "$file"; else first=$file first_sum=$sum; fi
    done
}

# Conda packages carry their licences beside their files, where micromamba leaves them behind.
keep_licences() {
    for package in /root/mamba/pkgs/file/packages/*; do
        file=${package##*/}
        folder=/usr/share/licenses/${file%-*-*}
        for text in "$package"/info/licenses/* "$package"/info/LICENSE* "$package"/share/licenses/*; do
            [ ! -e "$text" ] || { mkdir -p "$folder" && cp -rL --no-preserve=mode "$text" "$folder"; } || return
        done
    done
}

# micromamba reads bzip2 on one core, and takes a package that it finds unpacked, with a record of its file, as it is.
unpack_bzip2_packages() {
    for package in /packages/*.tar.bz2; do
        [ -e "$package" ] || continue
        folder=/root/mamba/pkgs/file/packages/$(basename "$package" .tar.bz2)
        mkdir -p "$folder" && tar -I /tools/lbzip2 --no-same-owner -xf "$package" -C "$folder" || return
        record=$(printf '"channel": "file:///packages", "url": "file://%s", "fn": "%s", "size": %s, "sha256": "%s",' \
            "$package" "${package##*/}" "$(stat -c %s "$package")" "$(sha256sum < "$package" | cut -c 1-64)")
        sed "1s|{|{$record|" "$folder/info/index.json" > "$folder/info/repodata_record.json" || return
    done
}

# Usage: install_packages PIP_WHEEL
# pip uses one core, and spends most of its time on TensorFlow's wheel. A second pip installs that one meanwhile, under a
# root of its own, so that timing never decides a file that two packages have.
install_packages() {
    export PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
    install="install --quiet --no-deps --no-compile --no-warn-script-location"
    large_wheels=$(find /packages -name '*.whl' -size +100M | sort)
    other_wheels=$(find /packages -name '*.whl' ! -size +100M | sort)
    source_archives=$(find /packages -type f ! -name '*.whl' | sort)

    mkdir -p /.installing/opt
    [ -z "$large_wheels" ] || python "$1/pip" $install --root=/.installing $large_wheels &
    second_pip=$!
    python -S /tools/bytecode.py /packages/*.whl &
    compiler=$!
    python "$1/pip" $install $other_wheels || return
    [ -z "$source_archives" ] || pip $install --no-build-isolation $source_archives || return
    wait "$second_pip" && cp -rlf /.installing/opt / && rm -r /.installing
}

settle() {
    [ -z "${compiler-}" ] || wait "$compiler" || return
    find /tmp -mindepth 1 -maxdepth 1 -newerct "@$step_started" -exec rm -r {} +
    rm -f /var/cache/ldconfig/aux-cache  # holds inode numbers
    [ ! -s /opt/conda/conda-meta/history ] || : > /opt/conda/conda-meta/history
    if command -v python > /dev/null; then
        find_written -type f -path '*/__pycache__/*.pyc' -exec rm {} +
        find_written -type f -name '*.py' -print0 | python -S /tools/bytecode.py
    fi
    find_written -exec touch --no-dereference --date="@$FILE_TIME" {} +
}
