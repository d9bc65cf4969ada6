import { configuredConnection, parseAmqpEndpoint } from "./connection";
import { Management } from "./management";

afterEach(() => jest.restoreAllMocks());

test("the stack's config wins over the environment", () => {
  jest.replaceProperty(process, "env", {
    RABBITMQ_USERNAME: "env",
    RABBITMQ_PASSWORD: " as typed ",
    RABBITMQ_INSECURE: "true",
  });
  const config = { "rabbitmq:endpoint": " http://host:15672/ ", "rabbitmq:username": "config" };

  expect(configuredConnection((key) => config[key])).toEqual({
    endpoint: "http://host:15672/",
    username: "config",
    password: " as typed ",
    insecure: true,
  });
});

test.each([
  [
    () => new Management({ endpoint: "amqp://admin:hunter2@host", username: "a", password: "b" }),
    "not an HTTP address",
  ],
  [() => parseAmqpEndpoint("admin:hunter2@host:5672"), "not an AMQP address"],
])("a wrong address is refused without being shown", (parse, text) => {
  expect(parse).toThrow(text);
  expect(parse).not.toThrow("hunter2");
});
