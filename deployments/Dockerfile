# One image for every service of docker-compose.yml but PostgreSQL. Build it from the repository's root.
FROM python:3.11-slim

# LightGBM links against OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

WORKDIR /source
COPY . .
RUN pip install --no-cache-dir -c constraints.txt ".[dask,postgres]"

# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --create-home holdsup && install -d -o holdsup -m 700 /state /artifacts
USER holdsup
WORKDIR /state
