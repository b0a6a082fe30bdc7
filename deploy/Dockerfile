# Build from the repository's root: docker build -f deploy/Dockerfile -t grebe .
FROM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . ./
RUN npm run build && rm -r dist/sql-tests && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
WORKDIR /app
COPY --from=build /build/package.json /build/LICENSE /build/NOTICE ./
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
COPY --from=build /build/deploy/demo deploy/demo
RUN mkdir cache results && chown 1000:1000 cache results
# glibc would otherwise keep freed buffers in eight pools a core.
ENV MALLOC_ARENA_MAX=2
# The image's user `node`, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8030 8040 9030
ENTRYPOINT ["node", "/app/dist/deploy/grebe.js"]
CMD ["--help"]
