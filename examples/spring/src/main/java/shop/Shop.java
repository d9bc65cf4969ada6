package shop;

import org.springframework.amqp.core.BindingBuilder;
import org.springframework.amqp.core.Declarables;
import org.springframework.amqp.core.DirectExchange;
import org.springframework.amqp.core.ExchangeBuilder;
import org.springframework.amqp.core.QueueBuilder;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

@SpringBootApplication
public class Shop {
  public static void main(String[] args) {
    SpringApplication.run(Shop.class, args);
  }

  /** Optional, since pulumi up has created all of these. They are the declarations that match. */
  @Bean
  Declarables declarations() {
    var payments = new DirectExchange("payment.exchange");
    var checks = QueueBuilder.durable("payment.check").quorum().build();
    var due = new DirectExchange("delay.direct.due");
    var delayed = QueueBuilder.durable("delay.queue").quorum().build();
    return new Declarables(
        new DirectExchange("order.exchange"),
        new DirectExchange("order.delay.exchange"),
        QueueBuilder.durable("order.dead.queue").quorum().build(),
        payments,
        checks,
        QueueBuilder.durable("payment.cancel").quorum().build(),
        BindingBuilder.bind(checks).to(payments).with("payment.check"),
        ExchangeBuilder.headersExchange("delay.direct").alternate("rabbitmq-delay.parked").build(),
        due,
        delayed,
        BindingBuilder.bind(delayed).to(due).with("delay"));
  }
}
