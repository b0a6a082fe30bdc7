package grebe.oracle.index;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import org.apache.paimon.globalindex.GlobalIndexIOMeta;
import org.apache.paimon.globalindex.GlobalIndexReader;
import org.apache.paimon.globalindex.GlobalIndexWriter;
import org.apache.paimon.globalindex.GlobalIndexer;
import org.apache.paimon.globalindex.GlobalIndexerFactory;
import org.apache.paimon.globalindex.VectorGlobalIndexer;
import org.apache.paimon.globalindex.io.GlobalIndexFileReader;
import org.apache.paimon.globalindex.io.GlobalIndexFileWriter;
import org.apache.paimon.options.Options;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.VectorType;
import org.apache.paimon.utils.Range;

/** Stands where Paimon's paimon-vector module would, and hands the work to the same native library. */
public abstract class IndexPlugin implements GlobalIndexerFactory {
    private static final List<String> PASSED_ON = List.of("metric", "nlist", "rq.bits", "expected-vector-count");
    /** Upstream honours these, so ignoring one would build a different index without a word. */
    private static final List<String> REFUSED =
            List.of("train.sample-ratio", "target-recall", "max-bytes-per-vector", "deployment-profile");

    public static final class IvfRq extends IndexPlugin {
        @Override
        public String identifier() {
            return "ivf-rq";
        }
    }

    public static final class IvfFlat extends IndexPlugin {
        @Override
        public String identifier() {
            return "ivf-flat";
        }
    }

    @Override
    public GlobalIndexer create(List<DataField> fields, Options tableOptions) {
        DataField column = fields.get(0);
        if (!(column.type() instanceof VectorType vector)) {
            throw new IllegalArgumentException("The oracle indexes only VECTOR columns, not " + column);
        }
        Map<String, String> options = new HashMap<>(Map.of(
                "index.type", identifier().replace('-', '_'),
                "dimension", String.valueOf(vector.getLength()),
                "metric", "inner_product"));
        // A column's option beats the index type's.
        for (String prefix : List.of(identifier() + ".", "fields." + column.name() + ".")) {
            for (String name : REFUSED) {
                if (tableOptions.containsKey(prefix + name)) {
                    throw new IllegalArgumentException("The oracle does not implement " + prefix + name);
                }
            }
            options.put("metric", tableOptions.getString(prefix + "distance.metric", options.get("metric")));
            for (String name : PASSED_ON) {
                options.compute(name, (key, inherited) -> tableOptions.getString(prefix + name, inherited));
            }
        }
        return new Indexer(options);
    }

    private record Indexer(Map<String, String> options) implements VectorGlobalIndexer {
        @Override
        public String metric() {
            return options.get("metric");
        }

        @Override
        public GlobalIndexWriter createWriter(GlobalIndexFileWriter files) {
            return new SegmentWriter(files, options);
        }

        @Override
        public GlobalIndexReader createReader(
                GlobalIndexFileReader files, List<GlobalIndexIOMeta> segment, long rows, List<Range> ranges,
                ExecutorService executor) {
            return new SegmentReader(files, segment.get(0)).asIndexReader();
        }
    }
}
