package shop;

import java.util.function.Consumer;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.stereotype.Component;

/** Each method returns when the broker has confirmed the message. */
@Component
class Publisher {
  private final RabbitTemplate rabbit;

  Publisher(RabbitTemplate rabbit) {
    this.rabbit = rabbit;
  }

  /** A DelayTier needs nothing from its publishers. */
  void placeOrder(String order) {
    send("order.exchange", "order.create", order, properties -> {});
  }

  void checkPayment(String order) {
    send("payment.exchange", "payment.check", order, properties -> {});
  }

  /** For one of the DelayedExchange's listed delays. */
  void sendDelayed(String text, long millis) {
    send("delay.direct", "delay", text, properties -> properties.setDelayLong(millis));
  }

  /** For any number of seconds up to the DelayedExchange's upTo. */
  void remind(String routingKey, String text, long seconds) {
    var route = Ladder.route("reminders", seconds);
    send(route.exchange(), routingKey, text, properties -> {
      properties.setHeader("BCC", route.keys());
      properties.setDelayLong(seconds * 1000);
    });
  }

  private void send(String exchange, String routingKey, String text, Consumer<MessageProperties> prepare) {
    rabbit.invoke(channel -> {
      channel.convertAndSend(exchange, routingKey, text, message -> {
        prepare.accept(message.getMessageProperties());
        return message;
      });
      channel.waitForConfirmsOrDie(30_000);
      return null;
    });
  }
}
