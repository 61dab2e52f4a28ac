# askdesk, with your config and its sources, which are in ./site. See docs/azure.md.
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
# npm fetches Web Chat's script. Without it, the chat page would load that from Microsoft's CDN.
RUN apt-get update && apt-get install -y --no-install-recommends npm
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/askdesk && /opt/askdesk/bin/pip install --no-cache-dir --no-deps -r requirements.txt

COPY pyproject.toml hatch_build.py README.md app.py bot.py ./
COPY askdesk askdesk
COPY cli cli
COPY dialogs dialogs
COPY experts experts
ARG EXTRAS=postgres,mysql,mssql
RUN /opt/askdesk/bin/pip install --no-cache-dir -c requirements.txt ".[${EXTRAS}]"

# The value of `embeddings` in your config, if that names another local model.
ARG EMBEDDINGS=local
ENV FASTEMBED_CACHE_PATH=/opt/askdesk/models
RUN /opt/askdesk/bin/python -c "import asyncio; from askdesk.models.embeddings import EmbeddingChoice, LocalEmbedder; \
asyncio.run(LocalEmbedder(EmbeddingChoice('${EMBEDDINGS}')).passages(['fetch']))" && chmod -R a+rX /opt/askdesk/models

# So that the bot can read them whatever their modes were on your machine, and change none.
COPY site /site
RUN test -f /site/askdesk.toml && chmod -R a+rX,go-w /site

FROM ${PYTHON_IMAGE}
RUN useradd --uid 10001 --create-home askdesk
COPY --from=build /opt/askdesk /opt/askdesk
COPY --from=build /site /site
RUN install -d -o askdesk -m 700 /site/.askdesk
ENV PATH=/opt/askdesk/bin:$PATH FASTEMBED_CACHE_PATH=/opt/askdesk/models HF_HUB_OFFLINE=1 PYTHONUNBUFFERED=1
WORKDIR /site
USER 10001
EXPOSE 3978
ENTRYPOINT ["askdesk"]
CMD ["serve"]
