package grebe.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.BinaryVector;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;

/** Fills a table (id BIGINT, embedding VECTOR) as a batch job would: one writer a bucket, a thread for each core. */
final class BulkLoad {
    private interface BucketWork {
        void run(BatchTableWrite write, int bucket) throws Exception;
    }

    /** Writes level 0 and then compacts it, so that each bucket's index is built once. */
    static Writes.Committed run(JsonNode request) throws Exception {
        int dimension = request.required("dimension").asInt();
        FloatBuffer floats;
        try (FileChannel file = FileChannel.open(Path.of(request.required("vectorsFile").asText()))) {
            floats = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size())
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .asFloatBuffer();
        }
        commitEachBucket(Tables.open(request, Map.of("write-only", "true")), (write, bucket) -> {
            float[] vector = new float[dimension];
            for (int id = 0; id < floats.limit() / dimension; id++) {
                GenericRow row = GenericRow.of((long) id, null);
                if (write.getBucket(row) == bucket) {
                    floats.get(id * dimension, vector);
                    row.setField(1, BinaryVector.fromPrimitiveArray(vector));
                    write.write(row);
                }
            }
        });
        FileStoreTable table = Tables.open(request);
        commitEachBucket(table, (write, bucket) -> write.compact(BinaryRow.EMPTY_ROW, bucket, true));
        return Writes.Committed.of(table);
    }

    private static void commitEachBucket(FileStoreTable table, BucketWork work) throws Exception {
        BatchWriteBuilder builder = table.newBatchWriteBuilder();
        List<Callable<List<CommitMessage>>> tasks = new ArrayList<>();
        for (int each = 0; each < table.coreOptions().bucket(); each++) {
            int bucket = each;
            tasks.add(() -> {
                try (IOManager scratch = Writes.scratchSpace();
                        BatchTableWrite write = builder.newWrite()) {
                    write.withIOManager(scratch);
                    work.run(write, bucket);
                    return write.prepareCommit();
                }
            });
        }
        ExecutorService threads = Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors());
        try (BatchTableCommit commit = builder.newCommit()) {
            List<CommitMessage> messages = new ArrayList<>();
            for (Future<List<CommitMessage>> task : threads.invokeAll(tasks)) {
                messages.addAll(task.get());
            }
            commit.commit(messages);
        } finally {
            threads.shutdown();
        }
    }
}
