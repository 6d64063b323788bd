"""The packaged gin files. Installs as `symtime_gin_configs`."""
