package grebe.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.StreamTableCommit;
import org.apache.paimon.table.sink.StreamTableWrite;
import org.apache.paimon.table.sink.StreamWriteBuilder;

/** A streaming writer that lives across commands, known by its commit user. */
final class OpenWriter {
    private static final Map<String, OpenWriter> OPEN = new HashMap<>();

    private final IOManager scratch = Writes.scratchSpace();
    private final FileStoreTable table;
    private final String user;
    private final StreamTableWrite write;
    private final StreamTableCommit commit;
    private long commits;

    private OpenWriter(FileStoreTable table) {
        StreamWriteBuilder builder = table.newStreamWriteBuilder();
        this.table = table;
        this.user = builder.commitUser();
        this.write = builder.newWrite();
        this.commit = builder.newCommit();
        write.withIOManager(scratch);
    }

    static String open(JsonNode request) throws Exception {
        OpenWriter writer = new OpenWriter(Tables.open(request));
        OPEN.put(writer.user, writer);
        return writer.user;
    }

    static OpenWriter of(JsonNode request) {
        return Objects.requireNonNull(OPEN.get(request.required("writer").asText()), "The writer is not open");
    }

    void write(JsonNode request) throws Exception {
        Writes.writeChanges(table, write, request);
    }

    void compact(JsonNode request) throws Exception {
        Writes.compactBuckets(table, write, request);
    }

    Writes.Committed commit(JsonNode request) throws Exception {
        long identifier = commits++;
        commit.commit(identifier, write.prepareCommit(request.required("wait").asBoolean(), identifier));
        return Writes.Committed.of(table);
    }

    void close() throws Exception {
        OPEN.remove(user);
        try (scratch; commit) {
            write.close();
        }
    }
}
