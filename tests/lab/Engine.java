import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.FileReader;
import java.util.Properties;

/** Runs Debezium with the given properties, prints each change, and exits when Debezium gives up. */
public class Engine {
    public static void main(String[] arguments) throws Exception {
        Properties properties = new Properties();
        properties.load(new FileReader(arguments[0]));
        DebeziumEngine.create(Json.class)
            .using(properties)
            .notifying(change -> System.out.println("change " + change.destination() + " " + change.key()))
            .using((success, message, error) -> {
                System.out.println("gave up: " + message + " " + error);
                Runtime.getRuntime().halt(1);
            })
            .build()
            .run();
    }
}
