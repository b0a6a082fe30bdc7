package grebe.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.paimon.format.parquet.ParquetUtil;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.Options;
import org.apache.paimon.shade.org.apache.parquet.column.EncodingStats;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.shade.org.apache.parquet.schema.MessageType;

/** How the columns of a Parquet file are encoded. */
final class ParquetFooters {
    record Chunk(
            String column, int rowGroup, String codec, int maxDefinitionLevel, boolean v2Pages,
            Map<String, Integer> pages) {}

    static List<Chunk> describe(JsonNode request) throws IOException {
        FileIO files = LocalFileIO.create();
        Path path = new Path(request.required("file").asText());
        List<Chunk> chunks = new ArrayList<>();
        try (ParquetFileReader reader =
                ParquetUtil.getParquetReader(files, path, files.getFileSize(path), new Options())) {
            for (int group = 0; group < reader.getRowGroups().size(); group++) {
                for (ColumnChunkMetaData column : reader.getRowGroups().get(group).getColumns()) {
                    chunks.add(chunk(column, group, reader.getFileMetaData().getSchema()));
                }
            }
        }
        return chunks;
    }

    private static Chunk chunk(ColumnChunkMetaData column, int rowGroup, MessageType schema) {
        Map<String, Integer> pages = new TreeMap<>();
        // The format makes page counts optional, and not every writer records them.
        EncodingStats stats = column.getEncodingStats();
        if (stats != null) {
            stats.getDataEncodings().forEach(each -> pages.put(each.name(), stats.getNumDataPagesEncodedAs(each)));
        }
        return new Chunk(
                column.getPath().toDotString(), rowGroup, column.getCodec().name(),
                schema.getMaxDefinitionLevel(column.getPath().toArray()), stats != null && stats.usesV2Pages(), pages);
    }
}
