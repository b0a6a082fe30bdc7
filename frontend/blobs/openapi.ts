const TEXT = { type: 'string' };
const BYTES = { 'application/octet-stream': {} };

const optional = (place: string, name: string, description: string): object => ({
  name,
  in: place,
  description,
  schema: TEXT,
});

/** The endpoint's part of the OpenAPI description. `responses` gives the answers that every endpoint has. */
export function blobPaths(responses: (description: string, content: object) => object): object {
  return {
    '/v1/tables/{database}/{table}/blobs/{column}/{row}': {
      parameters: ['database', 'table', 'column', 'row'].map((name) => ({
        name,
        in: 'path',
        required: true,
        schema: TEXT,
      })),
      get: {
        operationId: 'getBlob',
        summary: 'Stream one value of a BLOB column, as an attachment. HEAD gives its headers',
        parameters: [
          optional('query', 'by', 'The column whose value `row` is; _ROW_ID by default'),
          optional('query', 'version', "A snapshot's number or a tag; the newest snapshot by default"),
          optional('query', 'catalog', 'The catalog of the database; internal by default'),
          optional('header', 'Range', 'One range of bytes, such as bytes=0-1023'),
          optional('header', 'If-Range', 'An ETag. Range applies only if it is still that of the blob'),
          optional('header', 'If-None-Match', 'The ETag of a copy that the client has'),
        ],
        responses: {
          ...responses('The blob', BYTES),
          206: { description: 'The range', content: BYTES, headers: { 'Content-Range': { schema: TEXT } } },
          304: { description: "The client's copy is current" },
        },
      },
    },
  };
}
