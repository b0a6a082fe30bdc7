package grebe.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import grebe.oracle.index.IndexFile;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.deletionvectors.Bitmap64DeletionVector;
import org.apache.paimon.deletionvectors.DeletionVector;
import org.apache.paimon.fs.Path;
import org.apache.paimon.index.IndexFileHandler;
import org.apache.paimon.index.IndexFileMeta;
import org.apache.paimon.index.pk.PrimaryKeyIndexSourceMeta;
import org.apache.paimon.index.pkvector.PkVectorBucketIndexState;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.IndexManifestEntry;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.types.RowType;

/** The files, deletion vectors and index segments of a table's newest snapshot, as Paimon itself sees them. */
final class Descriptions {
    record Table(
            Long snapshot, long schemaId, List<Types.Column> columns, List<String> primaryKey,
            List<String> partitionBy, Map<String, String> options, Map<String, Long> tags, List<DataFile> files,
            List<Segment> segments) {}

    record DataFile(
            String name, String path, List<Object> partition, int bucket, int level, long rows, long retractions,
            long deleted, Integer deletionVectorBits, String source, long schemaId, List<Object> minKey,
            List<Object> maxKey) {}

    record Segment(
            String name, String path, String type, List<Object> partition, int bucket, int level, long bytes,
            long rows, List<Source> sources, boolean valid, IndexFile.Header header) {}

    record Source(String name, long rows) {}

    private final FileStoreTable table;
    private final IndexFileHandler indexes;
    private final List<ManifestEntry> files;
    private final List<IndexManifestEntry> segments = new ArrayList<>();
    private final Map<String, DeletionVector> deletionVectors = new HashMap<>();

    private Descriptions(FileStoreTable table) {
        this.table = table;
        this.indexes = table.store().newIndexFileHandler();
        this.files = table.store().newScan().plan().files();
        Snapshot snapshot = table.snapshotManager().latestSnapshot();
        for (IndexManifestEntry entry : indexes.scan(snapshot, each -> true)) {
            if (entry.indexFile().dvRanges() != null) {
                deletionVectors.putAll(indexes.readAllDeletionVectors(entry));
            } else if (entry.indexFile().indexType().startsWith("ivf-") && !table.primaryKeys().isEmpty()) {
                segments.add(entry);
            }
        }
    }

    static Table table(JsonNode request) throws Exception {
        return new Descriptions(Tables.open(request)).describe();
    }

    private Table describe() throws IOException {
        Map<String, String> options = new TreeMap<>(table.options());
        options.remove("path");
        Map<String, Long> tags = new TreeMap<>();
        table.tagManager().tagObjects().forEach(tag -> tags.put(tag.getRight(), tag.getLeft().id()));
        List<Segment> described = new ArrayList<>();
        for (IndexManifestEntry segment : segments) {
            described.add(segment(segment));
        }
        return new Table(
                table.snapshotManager().latestSnapshotId(), table.schema().id(), Types.columns(table.rowType()),
                table.primaryKeys(), table.partitionKeys(), options, tags,
                files.stream().map(this::dataFile).sorted(Comparator.comparing(DataFile::path)).toList(), described);
    }

    private DataFile dataFile(ManifestEntry entry) {
        DataFileMeta file = entry.file();
        Path folder = table.store().pathFactory().bucketPath(entry.partition(), entry.bucket());
        DeletionVector deleted = deletionVectors.get(file.fileName());
        Integer bits = deleted == null ? null : Integer.valueOf(deleted instanceof Bitmap64DeletionVector ? 64 : 32);
        RowType key = table.schema().logicalTrimmedPrimaryKeysType();
        return new DataFile(
                file.fileName(), relative(new Path(folder, file.fileName())), partition(entry.partition()),
                entry.bucket(), file.level(), file.rowCount(), file.deleteRowCount().orElse(0L),
                deleted == null ? 0 : deleted.getCardinality(), bits,
                file.fileSource().map(Enum::name).orElse(null), file.schemaId(), ToJson.row(file.minKey(), key),
                ToJson.row(file.maxKey(), key));
    }

    private Segment segment(IndexManifestEntry entry) throws IOException {
        IndexFileMeta file = entry.indexFile();
        PrimaryKeyIndexSourceMeta meta = PrimaryKeyIndexSourceMeta.fromIndexFile(file);
        Path path = indexes.filePath(entry);
        IndexFile.Header header = null;
        if (file.fileSize() > 0) {
            try (IndexFile index = new IndexFile(table.fileIO().newInputStream(path))) {
                header = index.header();
            }
        }
        return new Segment(
                file.fileName(), relative(path), file.indexType(), partition(entry.partition()), entry.bucket(),
                meta.dataLevel(), file.fileSize(), file.rowCount(),
                meta.sourceFiles().stream().map(each -> new Source(each.fileName(), each.rowCount())).toList(),
                isValid(entry), header);
    }

    private boolean isValid(IndexManifestEntry segment) {
        List<DataFileMeta> bucketFiles = files.stream()
                .filter(each -> each.partition().equals(segment.partition()) && each.bucket() == segment.bucket())
                .map(ManifestEntry::file)
                .toList();
        List<IndexFileMeta> bucketSegments = segments.stream()
                .filter(each -> each.partition().equals(segment.partition()) && each.bucket() == segment.bucket())
                .map(IndexManifestEntry::indexFile)
                .toList();
        IndexFileMeta file = segment.indexFile();
        return PkVectorBucketIndexState
                .fromActiveDataFiles(file.globalIndexMeta().indexFieldId(), file.indexType(), bucketFiles, bucketSegments)
                .annSegments()
                .contains(file);
    }

    private List<Object> partition(BinaryRow partition) {
        return ToJson.row(partition, table.schema().logicalPartitionType());
    }

    private String relative(Path path) {
        return path.toString().substring(table.location().toString().length() + 1);
    }
}
