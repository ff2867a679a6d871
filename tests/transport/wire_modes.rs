use std::time::Duration;

use hms_stack::layers::{ThriftProtocol, TransportSettings};

use crate::fake::{T, client, metastore};

#[tokio::test]
async fn both_protocols_work_framed_and_not() {
    let listener = metastore().await.listen("127.0.0.1:0").await.unwrap();
    for protocol in [ThriftProtocol::Binary, ThriftProtocol::Compact] {
        for framed in [false, true] {
            let settings = TransportSettings::new(&listener.uri()).unwrap().timeout(Duration::MAX);
            let client =
                client(settings.protocol(protocol).framed(framed).max_connections(usize::MAX));
            let value = format!("{protocol:?} {framed} é").repeat(20_000);
            client.update_table(T, |table| table.parameters.insert("mode", &value)).await.unwrap();
            assert_eq!(client.get_table(T).await.unwrap().parameters.get("mode"), Some(&*value));
        }
    }
}
