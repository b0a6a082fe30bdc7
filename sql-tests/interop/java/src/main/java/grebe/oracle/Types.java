package grebe.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.RowType;

/** Column types as SQL text. Paimon prints every type that way but parses only the atomic ones. */
final class Types {
    private static final Pattern COMPOSITE = Pattern.compile("(ARRAY|VECTOR|MULTISET|MAP|ROW)<(.*)>( NOT NULL)?");

    record Column(String name, String type) {}

    static List<Column> columns(RowType type) {
        return type.getFields().stream().map(field -> new Column(field.name(), field.type().asSQLString())).toList();
    }

    static DataType of(JsonNode column) {
        return parse(column.required("type").asText());
    }

    private static DataType parse(String text) {
        Matcher composite = COMPOSITE.matcher(text);
        if (!composite.matches()) {
            return DataTypeJsonParser.parseAtomicTypeSQLString(text);
        }
        List<String> parts = splitAtTopLevel(composite.group(2));
        DataType type = switch (composite.group(1)) {
            case "ARRAY" -> DataTypes.ARRAY(parse(parts.get(0)));
            case "VECTOR" -> DataTypes.VECTOR(Integer.parseInt(parts.get(1)), parse(parts.get(0)));
            case "MULTISET" -> DataTypes.MULTISET(parse(parts.get(0)));
            case "MAP" -> DataTypes.MAP(parse(parts.get(0)), parse(parts.get(1)));
            default -> row(parts);
        };
        return type.copy(composite.group(3) == null);
    }

    private static RowType row(List<String> declarations) {
        List<DataField> fields = new ArrayList<>();
        for (String declaration : declarations) {
            String[] nameAndType = declaration.split(" ", 2);
            // Paimon renumbers nested fields when it adds the column.
            fields.add(new DataField(fields.size(), nameAndType[0].replace("`", ""), parse(nameAndType[1])));
        }
        return new RowType(fields);
    }

    private static List<String> splitAtTopLevel(String text) {
        List<String> parts = new ArrayList<>();
        int depth = 0;
        int start = 0;
        for (int at = 0; at < text.length(); at++) {
            char c = text.charAt(at);
            if (c == '<' || c == '(') {
                depth++;
            } else if (c == '>' || c == ')') {
                depth--;
            } else if (c == ',' && depth == 0) {
                parts.add(text.substring(start, at).trim());
                start = at + 1;
            }
        }
        parts.add(text.substring(start).trim());
        return parts;
    }
}
