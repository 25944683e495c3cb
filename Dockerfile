ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && python3 -m compileall -q /usr/lib/python3.*

FROM python AS build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-venv \
    && python3 -m venv /opt/fbnapp
ENV PATH=/opt/fbnapp/bin:$PATH PIP_NO_CACHE_DIR=1
COPY requirements.txt /src/
RUN pip install --no-compile --no-deps -r /src/requirements.txt
COPY pyproject.toml setup.cfg README.md /src/
COPY fbnapp /src/fbnapp
COPY run.py deploy/image_startup.py /src/
# Bytecode is not checked against time stamps, since converting an image may change them.
RUN pip install --no-compile --no-deps /src \
    && pip check \
    && pip uninstall -y pip \
    && MPLCONFIGDIR=/opt/fbnapp/share/matplotlib python -c "import matplotlib.font_manager" \
    && install -m 755 /src/run.py /opt/fbnapp/run.py \
    && cd /opt/fbnapp/lib/python3.*/site-packages \
    && cp /src/image_startup.py . \
    && echo "import image_startup" > image_startup.pth \
    && python -m compileall -q -f -j 0 --invalidation-mode unchecked-hash . \
    && chmod -R a+rX /opt/fbnapp

FROM python
ARG VERSION=0.2.0
ARG REVISION=unknown
LABEL org.opencontainers.image.title="fbnapp" \
      org.opencontainers.image.description="A BIDS App that classifies patients and controls from resting-state functional brain networks" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}"
COPY --from=build /opt/fbnapp /opt/fbnapp
ENV PATH=/opt/fbnapp/bin:/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8 MPLBACKEND=Agg NIPYPE_NO_ET=1
# -I keeps out the host's PYTHONPATH and user packages, which Apptainer lets in by default.
ENTRYPOINT ["/opt/fbnapp/bin/python", "-I", "/opt/fbnapp/run.py"]
