"""Fixes the timestamp of every image and of all its files, so that builds are reproducible."""

FILE_TIME = 315_619_200  # 1980-01-02: the first day that ZIP files can state in every time zone
