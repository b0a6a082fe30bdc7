package grebe.oracle.index;

import static grebe.oracle.index.Vindex.LIBRARY;
import static grebe.oracle.index.Vindex.check;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Pointer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.ref.Reference;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.globalindex.GlobalIndexSingleColumnWriter;
import org.apache.paimon.globalindex.ResultEntry;
import org.apache.paimon.globalindex.io.GlobalIndexFileWriter;

/** Collects a level's vectors in memory, then trains on all of them and writes one index file. */
final class SegmentWriter implements GlobalIndexSingleColumnWriter {
    private static final int BATCH_VECTORS = 10_000;

    private record Entry(long id, float[] vector) {}

    private final GlobalIndexFileWriter files;
    private final Map<String, String> options;
    private final List<Entry> entries = new ArrayList<>();

    SegmentWriter(GlobalIndexFileWriter files, Map<String, String> options) {
        this.files = files;
        this.options = new HashMap<>(options);
    }

    /** Paimon leaves out NULL and deleted rows itself, and reuses the array. */
    @Override
    public void write(Object vector, long id) {
        entries.add(new Entry(id, ((float[]) vector).clone()));
    }

    @Override
    public List<ResultEntry> finish() {
        // Given no file, Paimon writes an empty segment of its own.
        if (entries.isEmpty()) {
            return List.of();
        }
        byte[] index = build();
        String name = files.newFileName("vector");
        try (OutputStream file = files.newOutputStream(name)) {
            file.write(index);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
        return List.of(new ResultEntry(name, entries.size(), "{}".getBytes(UTF_8)));
    }

    private byte[] build() {
        // The library derives nlist from this count.
        if (options.getOrDefault("nlist", "auto").equals("auto")) {
            options.putIfAbsent("expected-vector-count", String.valueOf(entries.size()));
        }
        Pointer trainer = check(LIBRARY.paimon_vindex_trainer_open(
                options.keySet().toArray(String[]::new), options.values().toArray(String[]::new), options.size()));
        Pointer training = null;
        Pointer writer = null;
        try {
            for (List<Entry> batch : batches()) {
                check(LIBRARY.paimon_vindex_trainer_add_training_vectors(trainer, flatten(batch), batch.size()));
            }
            training = check(LIBRARY.paimon_vindex_trainer_finish(trainer));
            writer = check(LIBRARY.paimon_vindex_writer_open(training));
            for (List<Entry> batch : batches()) {
                long[] ids = batch.stream().mapToLong(Entry::id).toArray();
                check(LIBRARY.paimon_vindex_writer_add_vectors(writer, ids, flatten(batch), batch.size()));
            }
            return serialize(writer);
        } finally {
            LIBRARY.paimon_vindex_writer_free(writer);
            LIBRARY.paimon_vindex_training_free(training);
            LIBRARY.paimon_vindex_trainer_free(trainer);
        }
    }

    private List<List<Entry>> batches() {
        List<List<Entry>> batches = new ArrayList<>();
        for (int from = 0; from < entries.size(); from += BATCH_VECTORS) {
            batches.add(entries.subList(from, Math.min(from + BATCH_VECTORS, entries.size())));
        }
        return batches;
    }

    private float[] flatten(List<Entry> batch) {
        FloatBuffer floats = FloatBuffer.allocate(batch.size() * Integer.parseInt(options.get("dimension")));
        batch.forEach(entry -> floats.put(entry.vector()));
        return floats.array();
    }

    private static byte[] serialize(Pointer writer) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        Vindex.Output output = new Vindex.Output();
        output.write = (context, data, length) -> {
            bytes.writeBytes(data.getByteArray(0, (int) length));
            return 0;
        };
        output.flush = context -> 0;
        output.position = context -> bytes.size();
        check(LIBRARY.paimon_vindex_writer_write_index(writer, output));
        // JNA frees a callback once its object is collected.
        Reference.reachabilityFence(output);
        return bytes.toByteArray();
    }
}
