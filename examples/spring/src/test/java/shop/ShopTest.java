package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.Mockito.doAnswer;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.core.AmqpAdmin;
import org.springframework.amqp.core.BindingBuilder;
import org.springframework.amqp.core.DirectExchange;
import org.springframework.amqp.core.ExchangeBuilder;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.core.QueueBuilder;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.context.bean.override.mockito.MockitoSpyBean;

/** Runs against the stack that npm run test:clients deploys, which also supplies its address and its delays. */
@SpringBootTest(properties = {"spring.main.banner-mode=off", "logging.level.root=off"})
class ShopTest {
  private static final long PATIENCE_MS = 30_000;

  @Autowired Publisher publisher;
  @Autowired RabbitTemplate rabbit;
  @Autowired AmqpAdmin admin;
  @MockitoSpyBean Payments payments;

  @Value("${deployed.order-timeout}") long orderTimeout;
  @Value("${deployed.listed-delays}") List<Long> listedDelays;
  @Value("${deployed.retry}") List<Long> retry;

  @Test
  void anOrderComesBackAfterTheTiersDelay() {
    long sentAt = System.currentTimeMillis();
    publisher.placeOrder("order 1");
    expectAfter(sentAt + orderTimeout, "order.dead.queue", "order 1");
  }

  @Test
  void aShortListedDelayOvertakesALongOne() {
    long sentAt = System.currentTimeMillis();
    publisher.sendDelayed("slow", listedDelays.get(1));
    publisher.sendDelayed("quick", listedDelays.get(0));
    var quick = expectAfter(sentAt + listedDelays.get(0), "delay.queue", "quick");
    expectAfter(sentAt + listedDelays.get(1), "delay.queue", "slow");
    assertThat(quick.getMessageProperties().getReceivedDelayLong()).isEqualTo(listedDelays.get(0));
  }

  @Test
  void anUnlistedDelayIsParked() {
    publisher.sendDelayed("unlisted", listedDelays.get(0) + 1);
    expect("rabbitmq-delay.parked", "unlisted");

    rabbit.convertAndSend("reminders", "mail.due", "not on the ladder", message -> {
      message.getMessageProperties().setDelayLong(3000L);
      return message;
    });
    expect("rabbitmq-delay.parked", "not on the ladder");
  }

  @Test
  void theLadderServesAnySecondAndKeepsTheRoutingKey() {
    long sentAt = System.currentTimeMillis();
    for (long seconds : List.of(12, 10, 3)) publisher.remind("mail.due", "in " + seconds, seconds);
    for (long seconds : List.of(3, 10, 12)) {
      var properties = expectAfter(sentAt + seconds * 1000, "mail", "in " + seconds).getMessageProperties();
      assertThat(properties.getReceivedRoutingKey()).isEqualTo("mail.due");
      assertThat(properties.getHeaders()).doesNotContainKey("BCC");
    }
  }

  @Test
  void aDelayThatTheLadderLacksIsParked() {
    publisher.remind("mail.due", "too far", 86_400);
    expect("rabbitmq-delay.parked", "too far");
  }

  @Test
  void aListenerThatThrowsIsRetriedOnScheduleUntilItSucceedsOrTheScheduleEnds() {
    var unpaidChecks = new CopyOnWriteArrayList<Long>();
    var paidChecks = new CopyOnWriteArrayList<Long>();
    doAnswer(call -> {
      unpaidChecks.add(System.currentTimeMillis());
      return call.callRealMethod();
    }).when(payments).isPaid("never paid");
    doAnswer(call -> {
      paidChecks.add(System.currentTimeMillis());
      if (paidChecks.size() == 2) payments.pay("paid late");
      return call.callRealMethod();
    }).when(payments).isPaid("paid late");

    publisher.checkPayment("paid late");
    publisher.checkPayment("never paid");
    var cancelled = expect("payment.cancel", "never paid");

    assertThat(paidChecks).hasSize(2);
    assertThat(unpaidChecks).hasSize(retry.size() + 1);
    for (int step = 0; step < retry.size(); step++) {
      assertThat(unpaidChecks.get(step + 1) - unpaidChecks.get(step)).isGreaterThanOrEqualTo(retry.get(step));
    }
    assertThat(cancelled.getMessageProperties().getXDeathHeader()).anySatisfy(death ->
        assertThat(Map.<String, Object>copyOf(death))
            .containsEntry("queue", "payment.check")
            .containsEntry("reason", "rejected")
            .containsEntry("count", retry.size() + 1L));
  }

  @Test
  void springsDefaultRequeueSkipsTheSchedule() {
    var container = new SimpleMessageListenerContainer(rabbit.getConnectionFactory());
    container.setQueueNames("requeued");
    container.setMessageListener(message -> {
      throw new IllegalStateException("not yet");
    });
    container.start();
    try {
      rabbit.convertAndSend("requeued", "looping");
      var dead = expect("requeued.dead", "looping");
      assertThat(dead.getMessageProperties().getXDeathHeader())
          .extracting(death -> (Object) death.get("reason"))
          .containsExactly("delivery_limit");
    } finally {
      container.stop();
    }
  }

  @Test
  void theApplicationsDeclarationsMatch() {
    assertThatNoException().isThrownBy(admin::initialize);
  }

  @Test
  void otherDeclarationsAreRefused() {
    expectRefusal(() -> admin.declareQueue(new Queue("payment.check")), "x-queue-type");
    var wired = QueueBuilder.durable("payment.check").quorum().deadLetterExchange("mine").build();
    expectRefusal(() -> admin.declareQueue(wired), "x-dead-letter-exchange");
    expectRefusal(() -> admin.declareExchange(new DirectExchange("delay.direct")), "type");
    var onThePlugin = ExchangeBuilder.directExchange("delay.direct").delayed().build();
    assertThatThrownBy(() -> admin.declareExchange(onThePlugin)).hasStackTraceContaining("x-delayed-message");
    var noAlternate = ExchangeBuilder.headersExchange("delay.direct").build();
    expectRefusal(() -> admin.declareExchange(noAlternate), "alternate-exchange");
  }

  @Test
  void aQueueBoundToTheEntryGetsMessagesWithNoDelay() {
    var mine = new Queue("mine");
    admin.declareQueue(mine);
    admin.declareBinding(BindingBuilder.bind(mine).to(new DirectExchange("delay.direct")).with("other key"));
    try {
      publisher.sendDelayed("in an hour", 3_600_000);
      expect("mine", "in an hour");
    } finally {
      admin.deleteQueue("mine");
    }
  }

  private Message expect(String queue, String body) {
    var message = rabbit.receive(queue, PATIENCE_MS);
    assertThat(message).as("a message in " + queue).isNotNull();
    assertThat(message.getBody()).asString().isEqualTo(body);
    return message;
  }

  private Message expectAfter(long dueAt, String queue, String body) {
    var message = expect(queue, body);
    assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(dueAt);
    return message;
  }

  private void expectRefusal(Runnable declare, String argument) {
    assertThatThrownBy(declare::run).hasStackTraceContaining("inequivalent arg '" + argument + "'");
  }
}
